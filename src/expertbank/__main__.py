"""The process around the `expertbank` command."""

import gc


def run() -> None:
    # Imports make millions of objects that stay, and the default setting would scan them over and over.
    gc.set_threshold(200_000, 10, 10)
    from expertbank.cli.app import main

    try:
        main()
    finally:
        gc.freeze()  # Nor need they be scanned on the way out.


if __name__ == "__main__":
    run()
