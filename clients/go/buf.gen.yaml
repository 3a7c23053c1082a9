# Copy this into your module, set go_package_prefix, and run: buf generate PATH/TO/proto
# It needs protoc-gen-go and protoc-gen-connect-go on PATH. Its output has not been compiled by this project.
version: v2
managed:
  enabled: true
  override:
    - file_option: go_package_prefix
      value: example.com/yours/gen
plugins:
  - local: protoc-gen-go
    out: gen
    opt: paths=source_relative
  - local: protoc-gen-connect-go
    out: gen
    opt: paths=source_relative
