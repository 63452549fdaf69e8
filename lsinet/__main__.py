from lsinet.cli import main

main(prog_name="lsinet")
