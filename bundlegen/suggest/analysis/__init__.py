"""What the sources do. Whatever no rule here describes is taken to do anything."""
