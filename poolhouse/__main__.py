from poolhouse.cli import main

main(prog_name="poolhouse")
