from arrayhouse.cli.main import program

program()
