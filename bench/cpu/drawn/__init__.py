"""Cases drawn at random, so that no schedule can be fitted to them."""
