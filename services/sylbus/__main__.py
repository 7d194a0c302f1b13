from sylbus.cli import main

main()
