"""Keeps card and account numbers out of everything that is shown, sent or stored."""

from sylbus.privacy.masking import MASK, mask_digits

__all__ = ["MASK", "mask_digits"]
