def f = defined?(super)
