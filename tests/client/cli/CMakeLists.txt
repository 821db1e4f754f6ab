thaw_test(cli_test thaw_cli)
