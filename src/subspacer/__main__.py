from subspacer.cli.main import main

main()
