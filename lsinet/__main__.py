from lsinet.cli import program

program()
