from arrayhouse.cli.process import program

program()
