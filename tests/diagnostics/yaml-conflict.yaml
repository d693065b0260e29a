version: 1
<<<<<<< HEAD
name: a
=======
