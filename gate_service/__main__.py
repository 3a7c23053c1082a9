from gate_service.cli.main import main

main()
