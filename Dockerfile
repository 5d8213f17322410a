FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /image/lakecomb ./cmd/lakecomb && mkdir -m 1777 /image/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
# Both formats name commits by the writers' wall clock, so TZ must be able to name their zone.
COPY --from=build /usr/share/zoneinfo /usr/share/zoneinfo
COPY --from=build /image/ /
USER 65532:65532
ENTRYPOINT ["/lakecomb"]
