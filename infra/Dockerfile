# From the root of the repository: docker build -f infra/Dockerfile -t podvigil:VERSION .
ARG BASE=node:24-slim

FROM ${BASE} AS build
WORKDIR /app
COPY package.json package-lock.json ./
# esbuild and lmdb come prebuilt, and `prepare` would build before the source is here.
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build
RUN npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM ${BASE}
WORKDIR /app
COPY --from=build /app/package.json /app/LICENSE ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
RUN ln -s /app/dist/podvigil.js /usr/local/bin/podvigil && install -d -o 1000 -g 1000 /data
# A number, so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 7070
ENTRYPOINT ["podvigil"]
CMD ["serve", "--host", "0.0.0.0", "--data", "/data"]
