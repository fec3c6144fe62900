FROM golang:1.26 AS build
WORKDIR /src
COPY main.go .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /wordcount main.go

FROM scratch
COPY --from=build /wordcount /wordcount
USER 65532:65532
ENTRYPOINT ["/wordcount"]
