"""Shows Tailrace at work. Run it with scripts/demo."""
