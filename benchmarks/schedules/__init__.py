"""Studies on clustered and long schedules, where the mean at each visit is a valid estimate."""
