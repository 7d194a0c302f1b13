"""From sound as it arrives, in a file or a live call, to clips of one speaker's speech."""

from sylbus.audio.cutter import Clip
from sylbus.audio.files import Block, cut_file, load, read_file
from sylbus.audio.pcm import RawFormat
from sylbus.audio.resample import prepare

__all__ = ["Block", "Clip", "RawFormat", "cut_file", "load", "prepare", "read_file"]
