"""Fox: fine-grained understanding of English and Chinese document images."""
