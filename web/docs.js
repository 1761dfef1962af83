// The API's reference, drawn by the Swagger UI that the binary embeds.

/** @type {(options: object) => void} */
const swaggerUi = Reflect.get(window, "SwaggerUIBundle");

swaggerUi({ url: "openapi.yaml", dom_id: "#reference", deepLinking: true, tryItOutEnabled: true });

export {};
