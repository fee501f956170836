"""Learn, plan and reach, as users call them."""
