from trimton.cli import main

main(prog_name="trimton")
