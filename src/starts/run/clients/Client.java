// Loads a Java handler as Lambda's runtime does, and speaks the Runtime API for it. It runs from this source, on Java 11
// and later, and needs no library: what it knows of aws-lambda-java-core, it reaches by reflection.

import static java.nio.charset.StandardCharsets.*;

import java.io.*;
import java.lang.reflect.*;
import java.math.BigDecimal;
import java.net.*;
import java.nio.ByteBuffer;
import java.nio.file.*;
import java.util.*;
import java.util.regex.*;
import java.util.stream.*;

public class Client {
  static final String CONTEXT = "com.amazonaws.services.lambda.runtime.Context";
  static Path notes;
  static URLClassLoader loader;

  /** A fault that Lambda's runtime reports under a name of its own. */
  static class HandlerNotFound extends Exception {
    HandlerNotFound(String message) {
      super(message);
    }
  }

  /** The arguments: the code's folder, the layers' folder, the file for notes, and whether to stay on this machine. */
  public static void main(String[] args) throws Exception {
    notes = Path.of(args[2]);
    if (Boolean.parseBoolean(args[3])) stayOffline();
    List<URL> classPath = new ArrayList<>(List.of(Path.of(args[0]).toUri().toURL()));
    for (Path folder : List.of(Path.of(args[0], "lib"), Path.of(args[1], "java", "lib"))) {
      File[] jars = folder.toFile().listFiles((parent, name) -> name.endsWith(".jar"));
      for (File jar : new TreeSet<>(jars == null ? List.<File>of() : List.of(jars))) classPath.add(jar.toURI().toURL());
    }
    loader = new URLClassLoader(classPath.toArray(new URL[0]), ClassLoader.getSystemClassLoader());
    Thread.currentThread().setContextClassLoader(loader);

    String[] handler = System.getenv("_HANDLER").split("::");
    Method method;
    Object instance;
    try {
      Class<?> type = Class.forName(handler[0], true, loader);
      method = findMethod(type, handler.length > 1 ? handler[1] : "handleRequest");
      instance = Modifier.isStatic(method.getModifiers()) ? null : type.getConstructor().newInstance();
    } catch (Throwable error) {
      noteVariables(handler[0], error);
      post("init/error", describe(error));
      return;
    }

    HttpURLConnection next = connect("invocation/next");
    byte[] event = next.getInputStream().readAllBytes();
    String invocation = "invocation/" + next.getHeaderField("Lambda-Runtime-Aws-Request-Id");
    try {
      post(invocation + "/response", call(method, instance, event, next));
    } catch (Throwable error) {
      post(invocation + "/error", describe(error));
    }
  }

  /** Of several, Lambda takes the one with the most parameters, and then the one that ends in a Context. */
  static Method findMethod(Class<?> type, String name) throws HandlerNotFound {
    Method method = Stream.of(type.getMethods())
        .filter(each -> each.getName().equals(name) && each.getParameterCount() <= 3)
        .max(Comparator.comparing(Method::getParameterCount)
            .thenComparing(each -> Stream.of(each.getParameterTypes()).anyMatch(one -> one.getName().equals(CONTEXT)))
            .thenComparing(each -> !each.isBridge()))
        .orElseThrow(() -> new HandlerNotFound(type.getName() + " has no public method " + name));
    method.setAccessible(true);
    return method;
  }

  static byte[] call(Method method, Object instance, byte[] event, HttpURLConnection next) throws Exception {
    ByteArrayOutputStream output = new ByteArrayOutputStream();
    List<Object> arguments = new ArrayList<>();
    for (Parameter parameter : method.getParameters()) {
      Class<?> type = parameter.getType();
      if (type == InputStream.class) arguments.add(new ByteArrayInputStream(event));
      else if (type == OutputStream.class) arguments.add(output);
      else if (type.getName().equals(CONTEXT)) arguments.add(context(type, next));
      else arguments.add(Json.convert(new Json(new String(event, UTF_8)).read(), parameter.getParameterizedType()));
    }
    Object result = method.invoke(instance, arguments.toArray());
    boolean streams = List.of(method.getParameterTypes()).contains(OutputStream.class);
    return streams ? output.toByteArray() : Json.write(result).getBytes(UTF_8);
  }

  /** Stands in for both Context and LambdaLogger. */
  static Object context(Class<?> type, HttpURLConnection next) {
    return java.lang.reflect.Proxy.newProxyInstance(loader, new Class<?>[] {type}, (self, method, args) -> {
      switch (method.getName()) {
        case "getAwsRequestId": return next.getHeaderField("Lambda-Runtime-Aws-Request-Id");
        case "getInvokedFunctionArn": return next.getHeaderField("Lambda-Runtime-Invoked-Function-Arn");
        case "getXrayTraceId": return next.getHeaderField("Lambda-Runtime-Trace-Id");
        case "getRemainingTimeInMillis":
          return (int) (next.getHeaderFieldLong("Lambda-Runtime-Deadline-Ms", 0) - System.currentTimeMillis());
        case "getFunctionName": return System.getenv("AWS_LAMBDA_FUNCTION_NAME");
        case "getFunctionVersion": return System.getenv("AWS_LAMBDA_FUNCTION_VERSION");
        case "getLogGroupName": return System.getenv("AWS_LAMBDA_LOG_GROUP_NAME");
        case "getLogStreamName": return System.getenv("AWS_LAMBDA_LOG_STREAM_NAME");
        case "getMemoryLimitInMB": return Integer.parseInt(System.getenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE"));
        case "getLogger": return context(method.getReturnType(), next);
        case "log":
          System.out.println(args[0] instanceof byte[] ? new String((byte[]) args[0], UTF_8) : args[0]);
          return null;
        case "toString": return type.getSimpleName();
        case "hashCode": return System.identityHashCode(self);
        case "equals": return self == args[0];
        default: return null;
      }
    });
  }

  static byte[] describe(Throwable thrown) throws Exception {
    Throwable error = thrown;
    while ((error instanceof InvocationTargetException || error instanceof ExceptionInInitializerError)
        && error.getCause() != null) error = error.getCause();
    error.printStackTrace();
    Map<String, Object> report = new LinkedHashMap<>();
    report.put("errorType", error instanceof HandlerNotFound ? "Runtime.HandlerNotFound" : error.getClass().getName());
    report.put("errorMessage", Objects.toString(error.getMessage(), ""));
    report.put("stackTrace", Stream.of(error.getStackTrace()).map(String::valueOf).collect(Collectors.toList()));
    report.put("causes", causesOf(error).stream().skip(1).map(String::valueOf).collect(Collectors.toList()));
    return Json.write(report).getBytes(UTF_8);
  }

  static Set<Throwable> causesOf(Throwable error) {
    Set<Throwable> chain = new LinkedHashSet<>();
    for (Throwable each = error; each != null && chain.add(each); ) each = each.getCause();
    return chain;
  }

  /** System.getenv cannot be watched. So this notes the unset names among the constants of the failing classes that call it. */
  static void noteVariables(String handler, Throwable error) throws IOException {
    Set<String> classes = new LinkedHashSet<>(List.of(handler));
    for (Throwable cause : causesOf(error))
      for (StackTraceElement frame : cause.getStackTrace()) classes.add(frame.getClassName());
    for (String name : classes) {
      URL url = loader.findResource(name.replace('.', '/') + ".class");
      String bytes = url == null ? "" : new String(url.openStream().readAllBytes(), ISO_8859_1);
      // A string literal is a text constant, which javac puts right after the constant that refers to it.
      Matcher text = Pattern.compile("(?s)\\x08..\\x01\\x00(.)(?=([A-Z][A-Z0-9_]+))").matcher(bytes);
      while (bytes.contains("getenv") && text.find())
        if (text.group(1).charAt(0) == text.group(2).length() && System.getenv(text.group(2)) == null)
          note("variable " + text.group(2));
    }
  }

  /** Names do not resolve either, since the JVM is started with a hosts file of its own. */
  static void stayOffline() {
    ProxySelector.setDefault(new ProxySelector() {
      public List<java.net.Proxy> select(URI uri) {
        String host = String.valueOf(uri.getHost());
        if (host.matches("localhost|127\\.[\\d.]+|\\[[0:]+1\\]")) return List.of(java.net.Proxy.NO_PROXY);
        note("host " + host);
        throw new UncheckedIOException(new ConnectException("lambda-ship test does not connect to " + host));
      }

      public void connectFailed(URI uri, SocketAddress address, IOException error) {}
    });
  }

  static void note(String line) {
    try {
      Files.writeString(notes, line + "\n", StandardOpenOption.APPEND);
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  static HttpURLConnection connect(String path) throws IOException {
    URI uri = URI.create("http://" + System.getenv("AWS_LAMBDA_RUNTIME_API") + "/2018-06-01/runtime/" + path);
    return (HttpURLConnection) uri.toURL().openConnection(java.net.Proxy.NO_PROXY);
  }

  static void post(String path, byte[] body) throws IOException {
    System.out.flush();
    HttpURLConnection request = connect(path);
    request.setDoOutput(true);
    request.getOutputStream().write(body);
    request.getResponseCode();
  }

  /** JSON to beans and back. The text has been validated. */
  static class Json {
    static final Pattern TOKEN = Pattern.compile("\"(?:[^\"\\\\]++|\\\\.)*+\"|[\\[\\]{}]|[^\\s,:\\[\\]{}]+");
    static final Pattern ESCAPE = Pattern.compile("\\\\(u....|.)");
    static final Object END = new Object();
    final Matcher tokens;

    Json(String text) {
      tokens = TOKEN.matcher(text);
    }

    Object read() {
      tokens.find();
      String token = tokens.group();
      switch (token.charAt(0)) {
        case ']': case '}': return END;
        case 'n': return null;
        case 't': case 'f': return Boolean.valueOf(token);
        case '"':
          return ESCAPE.matcher(token.substring(1, token.length() - 1))
              .replaceAll(match -> Matcher.quoteReplacement(unescape(match.group(1))));
        case '[':
          List<Object> list = new ArrayList<>();
          for (Object item; (item = read()) != END; ) list.add(item);
          return list;
        case '{':
          Map<Object, Object> map = new LinkedHashMap<>();
          for (Object key; (key = read()) != END; ) map.put(key, read());
          return map;
        default:
          if (!token.matches("-?\\d{1,18}")) return Double.valueOf(token);
          long number = Long.parseLong(token);
          return number == (int) number ? (Object) (int) number : (Object) number;
      }
    }

    static String unescape(String code) {
      if (code.length() > 1) return String.valueOf((char) Integer.parseInt(code.substring(1), 16));
      int known = "bfnrt".indexOf(code);
      return known < 0 ? code : "\b\f\n\r\t".substring(known, known + 1);
    }

    static Object convert(Object value, Type target) throws Exception {
      Type[] of = target instanceof ParameterizedType ? ((ParameterizedType) target).getActualTypeArguments() : null;
      Type raw = of == null ? target : ((ParameterizedType) target).getRawType();
      if (!(raw instanceof Class) || raw == Object.class) return value;
      Class<?> type = (Class<?>) raw;
      if (value == null || type == Void.class) return type.isPrimitive() ? Array.get(Array.newInstance(type, 1), 0) : null;
      if (value instanceof List && (type.isArray() || Collection.class.isAssignableFrom(type))) {
        Type itemType = type.isArray() ? type.getComponentType() : of == null ? Object.class : of[0];
        List<Object> items = new ArrayList<>();
        for (Object item : (List<?>) value) items.add(convert(item, itemType));
        if (!type.isArray()) return Set.class.isAssignableFrom(type) ? new LinkedHashSet<>(items) : items;
        Object array = Array.newInstance(type.getComponentType(), items.size());
        for (int index = 0; index < items.size(); index++) Array.set(array, index, items.get(index));
        return array;
      }
      if (value instanceof Map && Map.class.isAssignableFrom(type)) {
        Map<Object, Object> map = new LinkedHashMap<>();
        for (var entry : ((Map<?, ?>) value).entrySet())
          map.put(entry.getKey(), convert(entry.getValue(), of == null ? Object.class : of[1]));
        return map;
      }
      if (value instanceof Map && !type.getName().startsWith("java.")) return toBean((Map<?, ?>) value, type);
      if (value instanceof Map || value instanceof List)
        throw new IllegalArgumentException("the event has an object or a list where " + type.getName() + " is expected");
      return toScalar(value instanceof Double ? BigDecimal.valueOf((Double) value).toPlainString() : value.toString(), type);
    }

    static Object toScalar(String text, Class<?> type) throws Exception {
      if (type == String.class) return text;
      if (type == byte[].class) return Base64.getDecoder().decode(text);
      if (type == ByteBuffer.class) return ByteBuffer.wrap(Base64.getDecoder().decode(text));
      if (type == Date.class) return new Date(new BigDecimal(text).movePointRight(3).longValue());
      Class<?> boxed = type.isPrimitive() ? Array.get(Array.newInstance(type, 1), 0).getClass() : type;
      for (Method factory : boxed.getMethods()) {
        boolean takesText = factory.getParameterCount() == 1 && factory.getParameterTypes()[0].isAssignableFrom(String.class)
            && factory.getParameterTypes()[0] != Object.class && Modifier.isStatic(factory.getModifiers());
        if (takesText && factory.getName().matches("valueOf|parse|fromString") && factory.trySetAccessible())
          return factory.invoke(null, text);
      }
      return boxed.getConstructor(String.class).newInstance(text);
    }

    /** AWS's events spell their keys in several ways, such as "Records" and "detail-type". */
    static Object toBean(Map<?, ?> json, Class<?> type) throws Exception {
      Map<String, Object> values = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
      json.forEach((key, value) -> values.put(key.toString().replace("-", ""), value));
      List<Field> fields = fieldsOf(type);
      Constructor<?> constructor = Collections.min(List.of(type.getDeclaredConstructors()),
          Comparator.comparing(each -> each.getParameterCount() == 0 ? Integer.MIN_VALUE : -each.getParameterCount()));
      constructor.setAccessible(true);
      // A record, or another class without setters, takes its fields in their order.
      List<Object> arguments = new ArrayList<>();
      for (Type parameter : constructor.getGenericParameterTypes())
        arguments.add(convert(values.get(fields.get(arguments.size()).getName()), parameter));
      Object bean = constructor.newInstance(arguments.toArray());
      if (!arguments.isEmpty()) return bean;
      for (Field field : fields)
        if (Modifier.isPublic(field.getModifiers()) && values.containsKey(field.getName()) && field.trySetAccessible())
          field.set(bean, convert(values.get(field.getName()), field.getGenericType()));
      for (Method setter : type.getMethods()) {
        String name = setter.getName().replaceFirst("^set", "");
        if (setter.getName().startsWith("set") && setter.getParameterCount() == 1 && values.containsKey(name) && setter.trySetAccessible())
          setter.invoke(bean, convert(values.get(name), setter.getGenericParameterTypes()[0]));
      }
      return bean;
    }

    static List<Field> fieldsOf(Class<?> type) {
      return Stream.<Class<?>>iterate(type, Objects::nonNull, Class::getSuperclass)
          .flatMap(each -> Stream.of(each.getDeclaredFields()))
          .filter(field -> !Modifier.isStatic(field.getModifiers()) && !field.isSynthetic())
          .collect(Collectors.toList());
    }

    static String write(Object value) throws Exception {
      if (value == null || value instanceof Number || value instanceof Boolean) return String.valueOf(value);
      if (value instanceof byte[]) return write(Base64.getEncoder().encodeToString((byte[]) value));
      if (value instanceof Date) return write(((Date) value).getTime());
      StringJoiner parts = value instanceof Map ? new StringJoiner(",", "{", "}") : new StringJoiner(",", "[", "]");
      if (value instanceof Map) {
        for (var entry : ((Map<?, ?>) value).entrySet()) parts.add(write(String.valueOf(entry.getKey())) + ":" + write(entry.getValue()));
      } else if (value instanceof Collection) {
        for (Object item : (Collection<?>) value) parts.add(write(item));
      } else if (value.getClass().isArray()) {
        for (int index = 0; index < Array.getLength(value); index++) parts.add(write(Array.get(value, index)));
      } else if (value instanceof Enum || value.getClass().getName().matches("(java|org\\.joda)\\..*")) {
        return Pattern.compile("[\\x00-\\x1f\"\\\\]").matcher(value.toString())
            .replaceAll(match -> String.format("\\\\u%04x", (int) match.group().charAt(0))).replaceFirst("(?s).*", "\"$0\"");
      } else {
        return write(propertiesOf(value));
      }
      return parts.toString();
    }

    /** Its getters, public fields and record components, without those that are null. */
    static Map<String, Object> propertiesOf(Object bean) throws Exception {
      Map<String, Object> properties = new TreeMap<>();
      boolean isRecord = "java.lang.Record".equals(bean.getClass().getSuperclass().getName());
      for (Field field : fieldsOf(bean.getClass()))
        if ((isRecord || Modifier.isPublic(field.getModifiers())) && field.trySetAccessible())
          properties.put(field.getName(), field.get(bean));
      for (Method getter : bean.getClass().getMethods()) {
        Matcher name = Pattern.compile("(?:get|is)(?!Class$)([A-Z]+)(.*)").matcher(getter.getName());
        if (name.matches() && getter.getParameterCount() == 0 && !Modifier.isStatic(getter.getModifiers()) && getter.trySetAccessible())
          properties.put(name.group(1).toLowerCase(Locale.ROOT) + name.group(2), getter.invoke(bean));
      }
      properties.values().removeIf(Objects::isNull);
      return properties;
    }
  }
}
