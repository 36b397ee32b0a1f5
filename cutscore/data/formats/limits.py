"""`Limits`, where the label sheet still imports it from."""

from cutscore.data.formats.data_file import Limits

__all__ = ["Limits"]
