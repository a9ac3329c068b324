"""Networks of parties that exchange only predictions."""
