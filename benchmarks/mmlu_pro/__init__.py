"""MMLU-Pro: questions with up to ten options."""
