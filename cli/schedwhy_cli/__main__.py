from schedwhy_cli.main import run

run()
