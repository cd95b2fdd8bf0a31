"""What each command does. Only these put the stages in order."""
