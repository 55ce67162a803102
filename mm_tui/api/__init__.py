"""Where the parts are wired into an Agent, and what all front ends share."""
