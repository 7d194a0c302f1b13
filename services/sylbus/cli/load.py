import click

bench = click.Command("bench")
