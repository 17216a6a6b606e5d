"""What a task's goals are paid: how much of it the time accounts for, and how much the route."""
