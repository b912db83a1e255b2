"""A fighter's match-ups: choosing them, and making the states that they lack."""
