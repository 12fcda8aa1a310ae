FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
# Naming the target keeps the flag for static linking away from proc macros.
RUN target="$(rustc --print host-tuple)" \
 && RUSTFLAGS='-C target-feature=+crt-static' cargo build --release --locked --target "$target" \
 && cp "target/$target/release/eval-action" /eval-action

# No USER or WORKDIR: GitHub's runner needs root, and sets the folder itself.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /eval-action /eval-action
ENV EVAL_ACTION_CONTAINER=true
ENTRYPOINT ["/eval-action"]
CMD ["github"]
