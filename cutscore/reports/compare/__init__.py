"""Several runs side by side, for `cutscore compare`. It gives no verdict."""
