from arrayhouse.cli.main import main

main()
