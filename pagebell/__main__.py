from pagebell.cli.main import main

main()
