"""Taking a group of subjects through the phases of one procedure."""
