from trainguard.cli.main import main

main(prog_name="trainguard")
