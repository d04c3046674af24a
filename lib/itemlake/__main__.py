from itemlake.cli import main

main()
