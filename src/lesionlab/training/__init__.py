"""Everything that is fitted."""
