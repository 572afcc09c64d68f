from expertbank.cli.app import main

main()
