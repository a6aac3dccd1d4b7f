from dendrofit.cli import main

main()
