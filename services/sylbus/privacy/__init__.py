"""Keeps card and account numbers out of everything that is shown, sent or stored."""

from sylbus.privacy.hiding import MASK
from sylbus.privacy.masking import mask_digits

__all__ = ["MASK", "mask_digits"]
