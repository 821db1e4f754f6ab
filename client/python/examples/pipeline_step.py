"""A pipeline step: pipeline_step.py MODEL OUT HOST:PORT [CA_FILE]. The token is in $THAW_TOKEN."""

import sys

import thaw


def main(model: str, output: str, server: str, ca_file: str | None = None) -> None:
    try:
        report = thaw.convert(
            model,
            output,
            thaw.ConvertOptions(opset=18),
            server=server,
            tls=thaw.Tls(ca=ca_file) if ca_file else None,
            timeout=600,
            on_diagnostic=lambda found: print(f"{found.code}: {found.message}", file=sys.stderr),
        )
    except thaw.RefusedError as error:
        sys.exit(f"refused: {error}")
    print(f"wrote {output}: {report.parameters} parameters")


if __name__ == "__main__":
    main(*sys.argv[1:])
