"""The trials behind any point of a curve. docs/diagnosis.md is the manual."""

from vpt.explorer.catalogue import Catalogue, load
from vpt.explorer.saving import contact_sheet, gallery, save_csv, save_sheet
from vpt.explorer.widget import Explorer

__all__ = ["Catalogue", "Explorer", "contact_sheet", "gallery", "load", "save_csv", "save_sheet"]
