from trainguard.cli.main import app

app(prog_name="trainguard")
