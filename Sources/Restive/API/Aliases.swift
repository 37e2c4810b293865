// Second names for the types whose own are ambiguous in a file that also imports Alamofire or GRDB.

/// ``HTTPHeaders``, by a name that Alamofire does not have.
public typealias RESTHeaders = HTTPHeaders
/// ``HTTPMethod``, by a name that Alamofire does not have.
public typealias RESTMethod = HTTPMethod
/// ``Parameters``, by a name that Alamofire does not have.
public typealias RESTParameters = Parameters
/// ``RetryPolicy``, by a name that Alamofire does not have.
public typealias RESTRetryPolicy = RetryPolicy
/// ``Interceptor``, by a name that Alamofire does not have.
public typealias RESTInterceptor = Interceptor
/// ``PreparedRequest``, by a name that GRDB does not have.
public typealias RESTPreparedRequest = PreparedRequest
/// ``Field``, for an app that has a type of that name, as for a form's focus.
public typealias RESTField = Field
