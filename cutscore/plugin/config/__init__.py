"""From flags and the ini file to checked settings, a model and gates."""
