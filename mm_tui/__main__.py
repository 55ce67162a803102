from mm_tui.cli.main import main

main()
