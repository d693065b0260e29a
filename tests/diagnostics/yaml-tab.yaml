version: 1
entries:
	a: {}
