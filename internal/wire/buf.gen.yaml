version: v2
inputs:
  - directory: ../../proto
plugins:
  - local: [go, tool, protoc-gen-go]
    out: .
    opt: module=github.com/sluice/sluice/internal/wire
  - local: [go, tool, protoc-gen-go-grpc]
    out: .
    opt: module=github.com/sluice/sluice/internal/wire
  - local: [go, tool, protoc-gen-go-vtproto]
    out: .
    opt:
      - module=github.com/sluice/sluice/internal/wire
      - features=marshal+unmarshal+unmarshal_unsafe+size+pool
      - pool=github.com/sluice/sluice/internal/wire/middlewarev1.HttpRequestEvaluation
      - pool=github.com/sluice/sluice/internal/wire/middlewarev1.RequestContext
      - pool=github.com/sluice/sluice/internal/wire/middlewarev1.Process
      - pool=github.com/sluice/sluice/internal/wire/middlewarev1.HttpRequestTarget
      - pool=github.com/sluice/sluice/internal/wire/middlewarev1.HttpHeader
